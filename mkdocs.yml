site_name: modelcmp
site_description: Is one model really better than another?
strict: true
theme:
  name: readthedocs
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            inherited_members: true
            members_order: source
            filters: ["!^_"]
nav:
  - index.md
  - which-test.md
  - Jobs:
      - comparing.md
      - predictions.md
      - items.md
      - neural-networks.md
      - gate.md
      - applied.md
      - ranking.md
      - leaderboard.md
      - tables.md
      - bias-variance.md
      - label-free.md
      - long-runs.md
  - Reference:
      - command-line.md
      - splits.md
      - metrics.md
      - result-files.md
      - saved-format.md
      - methods.md
      - methods-predictions.md
      - coming-from.md
      - api.md
      - architecture.md
  - Evidence:
      - calibration.md
      - calibration-test-sets.md
      - balanced-variance.md
      - speed.md
