# `./run report` executes chapters/NAME.py into NAME.ipynb in .build/, and renders this book there.
project:
  type: book
  output-dir: _site
  resources: ["figures/*", "notebooks/*"]

book:
  title: splinesiren
  subtitle: An independent companion to arXiv:2604.14290
  author: The splinesiren contributors
  output-file: splinesiren
  downloads: [pdf]
  chapters:
    - index.ipynb
    - introduction.ipynb
    - method.ipynb
    - splines.ipynb
    - astrophysics.ipynb
    - cosmology.ipynb
    - subpopulation.ipynb
    - conclusions.ipynb
    - part: Beyond the paper
      chapters:
        - calibration.ipynb
        - features.ipynb
        - drivers.ipynb
    - part: Manual
      chapters:
        - docs/chapters.md
        - docs/analyses.md
        - docs/data.md
        - docs/own-data.md
        - docs/own-model.md
        - docs/simulating.md
        - docs/results.md
        - docs/sampler.md
        - docs/performance.md
        - docs/citing.md
    - references.md
  appendices:
    - variants.ipynb
    - checks.ipynb
    - numerics.ipynb

bibliography: references.bib

execute:
  enabled: false

format:
  html:
    theme: default
    html-math-method: mathml
    code-fold: true
    number-depth: 1
    tbl-colwidths: false
    css: book.css
    include-in-header:
      text: <link rel="icon" href="data:,">
  typst:
    papersize: a4
    echo: false
    filters: [pdf.lua]
    tbl-colwidths: false
    include-before-body:
      text: |
        #show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
        #show table: set text(size: 8pt, hyphenate: false)
        #show table: set par(justify: false)
