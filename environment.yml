name: simcore
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - charset-normalizer>=3.3
  - hypothesis
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - msgspec>=0.19
  - nbval>=0.11
  - numba>=0.61
  - numpy>=2.0
  - openpyxl
  - pandas>=3.0
  - pyarrow>=17
  - pydantic>=2.9
  - pytest>=8
  - python-calamine>=0.3
  - rich>=13
  - scipy>=1.14
  - simpy
  - tqdm>=4.66
  - typer>=0.15
  - tzlocal>=5
  - pip
  - pip:
      - genai-prices==0.4.2
      - --editable .
