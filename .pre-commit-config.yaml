# `make hooks` switches these on. They use the tools in .venv, so they need no network.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        types: [python]
        pass_filenames: false
      - id: lint-imports
        name: each folder imports only the layers below it
        entry: .venv/bin/lint-imports
        language: system
        types_or: [python, toml]
        pass_filenames: false
      - id: no-outputs
        name: lessons have no outputs (in JupyterLab, Edit > Clear Outputs of All Cells)
        entry: '^ *"(output_type": |execution_count": \d)'
        language: pygrep
        files: ^notebooks/.*\.ipynb$
