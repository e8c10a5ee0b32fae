"""The kind of result that each command saves in a folder."""

from pkgutil import resolve_name

from motorlearn.result import Result

# By name, so that one command does not wait for the imports of all the others.
KINDS = {
    "analyze": "analysis.result:AnalysisResult",
    "convert": "conversion.result:Conversion",
    "export": "planning.export.result:ExportResult",
    "fit": "fitting.result:FitResult",
    "league": "leagues.result:LeagueResult",
    "measure": "measures.result:Trajectories",
    "parts": "families.result:PartsResult",
    "plan": "planning.power.result:PlanResult",
    "recover": "planning.recovery.result:RecoveryResult",
    "reproduce": "papers.result:Reproduction",
    "run": "runs.studies.result:StudyResult",
}


def result_class(command: str) -> type[Result]:
    return resolve_name(f"motorlearn.{KINDS[command]}")
