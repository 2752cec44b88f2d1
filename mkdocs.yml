site_name: bandwright
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network
exclude_docs: "*.py"
markdown_extensions: [tables, fenced_code]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Guide: index.md
  - Deciding:
      - policies.md
      - default.md
      - guide.md
      - arms.md
      - simulate.md
      - environments.md
      - inspect.md
      - adapters.md
  - Logs:
      - tutorial.md
      - logs.md
      - evaluate.md
      - train.md
      - cluster.md
  - Serving:
      - service.md
      - deployment.md
  - Other feedback:
      - experts.md
      - combine.md
      - multistep.md
  - Gathering:
      - label.md
      - select.md
      - sensors.md
      - value-of-information.md
      - link.md
  - Reference:
      - parts.md
      - api.md
      - commands.md
      - files.md
      - store.md
  - vowpal-wabbit.md
  - figures.md
  - limits.md
  - Inside:
      - architecture.md
      - extending.md
