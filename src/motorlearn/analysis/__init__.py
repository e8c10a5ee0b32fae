"""The field's usual analyses. Each takes a `Study` and gives an `Outcome` or is `Skipped`.

They know no models. One that judges an effect against a plain learner is handed that learner's
responses as a second `Study`.
"""
