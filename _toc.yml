format: jb-book
root: book/index
parts:
  - caption: Primers
    chapters:
      - file: book/chapters/primers/index
        sections:
          - file: notebooks/primers/censoring
          - file: notebooks/primers/cox
          - file: notebooks/primers/judging
          - file: notebooks/primers/competing_risks
          - file: notebooks/primers/forests
          - file: notebooks/primers/many_genes
          - file: notebooks/primers/leakage
  - caption: The papers
    chapters:
      - file: book/chapters/survival_forests/index
        sections:
          - file: notebooks/survival_forests/classifiers
          - file: notebooks/survival_forests/survival_models
          - file: notebooks/survival_forests/risk_factors
          - file: notebooks/survival_forests/competing_risks
          - file: notebooks/survival_forests/genes
          - file: book/chapters/survival_forests/verdicts
      - file: book/chapters/gene_test/index
        sections:
          - file: notebooks/gene_test/selection
          - file: notebooks/gene_test/six_genes
          - file: notebooks/gene_test/prediction
          - file: notebooks/gene_test/the_test
          - file: book/chapters/gene_test/verdicts
      - file: book/chapters/treatment_tree/index
        sections:
          - file: notebooks/treatment_tree/classes
          - file: notebooks/treatment_tree/hierarchy
          - file: notebooks/treatment_tree/biomarkers
          - file: notebooks/treatment_tree/corrected
          - file: notebooks/treatment_tree/leaks
          - file: notebooks/treatment_tree/guidance
          - file: book/chapters/treatment_tree/verdicts
      - file: book/chapters/multi_omics/index
        sections:
          - file: notebooks/multi_omics/cohort
          - file: notebooks/multi_omics/preparation
          - file: notebooks/multi_omics/slides
          - file: notebooks/multi_omics/twelve_models
          - file: notebooks/multi_omics/corrected
          - file: notebooks/multi_omics/blocks
          - file: book/chapters/multi_omics/verdicts
  - caption: Across the papers
    chapters:
      - file: book/chapters/across_papers/index
        sections:
          - file: notebooks/across_papers/clinic
          - file: notebooks/across_papers/external
          - file: notebooks/across_papers/league
          - file: notebooks/across_papers/random_genes
          - file: notebooks/across_papers/agreement
          - file: notebooks/across_papers/our_model
          - file: notebooks/across_papers/recipe
          - file: book/chapters/across_papers/verdicts
  - caption: Doing it yourself
    chapters:
      - file: book/chapters/own_study/index
        sections:
          - file: notebooks/own_study/development
          - file: notebooks/own_study/validation
          - file: notebooks/own_study/report
          - file: notebooks/own_study/example
  - caption: Using the book
    chapters:
      - file: book/reading
      - file: book/teaching
      - file: book/glossary
      - file: book/bibliography
  - caption: Manual
    chapters:
      - file: book/manual/installing
      - file: book/manual/parameters
      - file: book/manual/own_cohorts
      - file: book/manual/own_study
      - file: book/manual/data
      - file: book/manual/slides
      - file: book/manual/spark
      - file: book/manual/adding_a_paper
      - file: book/manual/api
      - file: book/manual/forests
      - file: book/manual/speed
      - file: book/reference/index
        sections:
          - file: book/reference/cohorts
          - file: book/reference/evaluation
          - file: book/reference/study
          - file: book/reference/forests
          - file: book/reference/baselines
          - file: book/reference/selection
          - file: book/reference/elm
          - file: book/reference/hierarchy
          - file: book/reference/balancing
          - file: book/reference/svm
          - file: book/reference/histology
          - file: book/reference/claims
          - file: book/reference/page
          - file: book/reference/plots
          - file: book/reference/errors
