argument_specs:
  deploy:
    options:
      port: {type: int, required: true}
      phrase: {type: str, no_log: true}
