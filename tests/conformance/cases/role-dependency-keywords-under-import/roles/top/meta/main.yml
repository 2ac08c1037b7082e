dependencies:
  - {role: low, ignore_errors: false, environment: {FROM: entry}}
