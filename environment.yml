# The course environment. `make lab` creates it in .venv and adds labkit itself.
# Slurm, sshd and MariaDB stay out: on a login node they would shadow the site's own commands.
name: labkit
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - ipykernel>=6.29,<8
  - ipywidgets>=8.1,<9
  - jinja2>=3.1,<4
  - jupyterlab>=4.4,<5
  - markdown-it-py>=3,<5
  - matplotlib-base>=3.9,<4
  - mpi4py>=4.1,<5
  - mpich>=4.3,<6
  - nbclient>=0.10,<1
  - numba>=0.61,<1
  - numpy>=2.0,<3
  - papermill>=2.6,<3
  - platformdirs>=4.2,<5
  - psutil>=6.0,<8
  - pydantic>=2.9,<3
  - rich>=13.9,<16
  - tomli-w>=1.0,<2
  - tomlkit>=0.13,<1
  - typer>=0.16,<1
