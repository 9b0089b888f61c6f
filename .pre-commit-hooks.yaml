- id: doctruth
  name: doctruth
  description: Proves the claims in agent docs against the repository.
  entry: doctruth check
  language: python
  # A doc goes wrong when code changes or a file is deleted, and pre-commit would name neither.
  pass_filenames: false
  always_run: true
