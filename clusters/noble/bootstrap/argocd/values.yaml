# There is no single sign-on until you configure one.
dex:
  enabled: false
notifications:
  enabled: false
