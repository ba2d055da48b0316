- id: cvaudit
  name: cvaudit
  description: Find data leakage and bad validation splits in scripts, notebooks and the tables that they read.
  entry: cvaudit check
  language: python
  types_or: [python, jupyter]
  require_serial: true # one report, and cvaudit uses the cores itself

- id: cvaudit-data
  name: cvaudit (data)
  description: Run the audits in [[tool.cvaudit.audit]]. It imports your pipelines, so it uses your environment.
  entry: cvaudit check --audits-only --allow-import
  language: system
  pass_filenames: false
  files: (?i)(^|/)pyproject\.toml$|\.(py|csv|tsv|tab|psv|txt|dat|jsonl?|ndjson|parquet|pq|feather|arrow|ipc|xls[xmb]?|ods|gz|bz2|xz|zst|zip)$
