# In the checkout: conda env create -f environment.yml && conda activate bclit
name: bclit
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Binder reads only a version given with "=".
  - python=3.11
  - jupyterlab>=4,<5
  - imbalanced-learn>=0.14.1,<0.15
  - ipykernel>=6.17,<8
  - jupyter-book>=1.0.4,<2
  - jupytext>=1.17,<2
  - lifelines>=0.30.3,<0.31
  - matplotlib-base>=3.9,<4
  - numba>=0.62,<0.69,!=0.63.*,!=0.64.*,!=0.65.*,!=0.66.*,!=0.67.*
  - numpy>=2,<3
  - pandas>=2.2,<3
  - papermill>=2.6,<3
  - pooch>=1.8,<2
  - python-docx>=1.1,<2
  - scikit-learn>=1.8,<1.10
  - scikit-survival>=0.27,<0.29
  - scipy>=1.13,<2
  - seaborn-base>=0.13,<0.14
  - pip
  # bclit itself, and with it the rest of what pyproject.toml lists.
  - pip:
      - --editable .
