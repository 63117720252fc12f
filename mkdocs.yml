site_name: regselect
site_description: Find the provably best regression model

theme:
  name: material
  font: false  # web fonts would need the network
  features: [content.code.copy, navigation.sections, navigation.footer]
exclude_docs: "*.py*"
extra_css: [style.css]
extra:
  polyfills: [iframe-worker.js]  # the offline plugin looks for this name, and would otherwise load it from the network

nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - coming-from.md
  - Find the best model:
      - data.md
      - formulas.md
      - selecting.md
      - families.md
      - panels.md
      - time-series.md
      - scale.md
  - Judge it:
      - uncertainty.md
      - validate.md
      - compare.md
      - simulate.md
  - Use it:
      - saving.md
      - workflow.md
      - cli.md
  - Theory and methods:
      - criteria.md
      - rules.md
      - theory.md
      - search.md
      - glm-search.md
      - performance.md
  - api.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - offline  # the built site, and its search, work from disk
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/links.py]
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            signature_crossrefs: true
            show_bases: false
            show_root_heading: true
            show_source: false
            filters: ["!^_", "!^(outline|sections|headline|scoring|survey|at|describe_.*)$"]
