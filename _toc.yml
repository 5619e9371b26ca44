format: jb-book
root: book/index
parts:
  - caption: Basics
    chapters:
      - file: book/manual/installation
      - file: book/scores-and-ranks
  - caption: Predicting performance
    chapters:
      - file: book/prediction-model
      - file: book/em
      - file: book/gallery-sizing
      - file: book/learning-loop
      - file: book/distortion
  - caption: Combining matchers
    chapters:
      - file: book/fusion-training
      - file: book/fusion-context
  - caption: Beyond the papers
    chapters:
      - file: book/forecasts
      - file: book/thresholds
      - file: book/deployment
  - caption: Report
    chapters:
      - file: book/ledger
      - file: book/your-scores
  - caption: Coursework
    chapters:
      - file: book/lecturers
  - caption: Manual
    chapters:
      - file: book/manual/rerunning
      - file: book/sweep
      - file: book/manual/formats
      - file: book/manual/minutiae
      - file: book/manual/fusion-models
      - file: book/manual/command-line
      - file: book/manual/api
      - file: book/manual/scale
      - file: book/manual/protocol
      - file: book/manual/benchmarks
      - file: book/manual/glossary
      - file: book/manual/references
