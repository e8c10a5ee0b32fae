site_name: motorlearn
theme:
  name: material
  font: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
validation:
  links:
    anchors: warn
  nav:
    omitted_files: warn
nav:
  - index.md
  - tutorial.md
  - page.md
  - Your data:
      - trial-table.md
      - exclusions.md
      - design.md
      - mappings.md
      - cookbook.md
      - task-software.md
      - datasets.md
      - openmotor.md
      - measure.md
      - saccades.md
  - Analyse:
      - windows.md
      - formulas.md
      - Reporting a result: evidence.md
      - analyze.md
      - measured.md
      - fitting.md
      - noise.md
      - groups.md
      - cluster.md
  - Learners:
      - models.md
      - parts.md
      - explicit-implicit.md
      - implicit.md
      - reward.md
      - coin.md
      - directional.md
      - own-model.md
      - league.md
  - Publish:
      - figures.md
      - study-files.md
      - gallery.md
  - Plan:
      - schedules.md
      - recovery.md
      - planning.md
      - export.md
      - virtual-participant.md
  - The papers:
      - kording-2006.md
      - huang-shadmehr-2007.md
      - real-people.md
  - Reference:
      - outputs.md
      - api.md
      - what-works.md
      - faq.md
  - Validation:
      - validation.md
      - validation/arithmetic.md
      - validation/intervals.md
      - validation/fits.md
      - validation/analyses.md
      - validation/learners.md
      - validation/data.md
      - validation/planning.md
      - validation/speed.md
