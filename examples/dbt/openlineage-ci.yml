# A trial's events go to a file, for `wakeline check`.
transport:
  type: file
  log_file_path: trial.jsonl
  append: true
