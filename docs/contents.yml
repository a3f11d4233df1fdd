# The site's sidebar. A page that is missing here fails the build.
root: README
subtrees:
  - entries:
      - file: docs/tutorial
  - caption: Guides
    entries:
      - file: docs/guides/measure
      - file: docs/guides/llm-judge
      - file: docs/guides/compare
      - file: docs/guides/audit
      - file: docs/guides/annotating
      - file: docs/guides/release
      - file: docs/guides/validate
      - file: docs/guides/train
  - caption: Results
    entries:
      - file: docs/benchmark
      - file: docs/measurements
  - caption: Reference
    entries:
      - file: docs/glossary
      - file: docs/reference/commands
      - file: docs/reference/api
      - file: docs/reference/method
      - file: schemas/labelling-guide
      - file: docs/reference/importing
      - file: docs/reference/collect
      - file: docs/reference/formats
      - file: docs/reference/open-set
      - file: examples/README
      - file: docs/reference/embedded-judge
      - file: docs/reference/llm-judge
      - file: docs/reference/answers
      - file: docs/reference/leaderboards
      - file: docs/reference/compare
      - file: docs/reference/report
      - file: docs/reference/audit
      - file: docs/reference/screen
      - file: annotate/screen/keys
      - file: docs/reference/agreement
      - file: docs/reference/validate
      - file: docs/reference/release
      - file: docs/reference/workspace
  - caption: Project
    entries:
      - file: CHANGELOG
      - file: CONTRIBUTING
