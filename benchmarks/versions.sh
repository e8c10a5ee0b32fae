#!/usr/bin/env bash
# Tests motorlearn with the lowest versions that pyproject.toml allows, and with the newest.
#
# Run: benchmarks/versions.sh [lowest | newest | both] [arguments for pytest]
#
# With no arguments for pytest, it runs a few tests that pass through every dependency.
# `benchmarks/versions.sh both tests` runs the whole suite.
# It needs uv, and a C compiler where mat-io has no wheel. LOWEST_PYTHON and NEWEST_PYTHON each
# take a version or the path of an interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

CHOSEN=(
    tests/test_dependencies.py
    tests/trials
    tests/browser/test_page.py
    tests/measures/test_gaze.py::test_a_labs_file_goes_in_with_a_mapping
    tests/measures/test_gaze.py::test_a_blink_excludes_only_the_saccade_that_it_touches
    tests/measures/test_samples.py
    tests/analysis/test_statistics.py
    tests/analysis/test_analyze.py::test_the_command_writes_what_was_done_and_says_what_was_not
    tests/analysis/test_plot.py::test_files_are_a_column_wide_with_text_as_text_and_nothing_clipped
    tests/analysis/test_plot.py::test_a_studys_figures_come_first_and_can_be_edited
    tests/engine/test_cache.py
    tests/cli/test_fit_command.py::test_fit_writes_its_files_and_keeps_names_as_text
    tests/cli/test_fit_command.py::test_a_mistake_gives_one_message_and_writes_nothing
    tests/cli/test_fit_command.py::test_help_loads_nothing_heavy
    tests/cli/test_fit_command.py::test_a_fit_by_least_squares_prints_nothing_from_the_compiler
    tests/runs/test_load.py::test_a_table_keeps_its_types_and_its_notes
    tests/runs/test_load.py::test_posteriors_come_back_and_cannot_lead_outside
    tests/runs/test_run_study.py::test_a_mistake_names_its_place
    tests/engine/test_model_inspection.py::test_the_columns_that_a_model_reads_are_found
    tests/engine/test_model_inspection.py::test_a_claim_to_be_linear_is_checked
    tests/engine/test_own_model.py::test_a_model_from_a_file_fits_like_the_built_in_one
    tests/planning/test_export.py
    tests/inference/test_executor.py::test_a_cluster_gives_the_same_numbers_though_a_worker_is_stopped
    tests/fitting/test_hierarchy.py::test_a_correlated_posterior_is_that_of_importance_sampling
    tests/fitting/test_hierarchy.py::test_the_posterior_is_saved_for_arviz
)

case "${1:-both}" in
    lowest | newest) ends=("$1") ;;
    both) ends=(lowest newest) ;;
    *) echo "The first argument is lowest, newest or both, not '$1'." >&2 && exit 2 ;;
esac
tests=("${CHOSEN[@]}")
if (($# > 1)); then tests=("${@:2}"); fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

status=0
for end in "${ends[@]}"; do
    if [[ $end == lowest ]]; then
        python=${LOWEST_PYTHON:-3.11} resolution=lowest-direct
    else
        python=${NEWEST_PYTHON:-3.14} resolution=highest
    fi
    venv=$folder/$end
    uv venv --quiet --python "$python" "$venv"
    uv pip install --quiet --python "$venv" --resolution "$resolution" --editable ".[all,matlab]"
    # The tools of the tests come second, so that they cannot move what is being tested.
    uv pip freeze --quiet --python "$venv" --exclude-editable >"$venv.txt"
    uv pip install --quiet --python "$venv" --constraint "$venv.txt" --editable ".[dev]"
    echo "The $end versions, on $("$venv/bin/python" --version):"
    xargs <"$venv.txt" | fold -s -w 100
    "$venv/bin/python" -m pytest -q "${tests[@]}" || status=1
done
exit "$status"
