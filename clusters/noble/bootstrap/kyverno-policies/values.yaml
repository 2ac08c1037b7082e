# Talos already enforces the baseline outside privileged namespaces. These policies only report.
podSecurityStandard: baseline
validationFailureAction: Audit
# With the default, Fail, no pod could start while Kyverno is down.
failurePolicy: Ignore
