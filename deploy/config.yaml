# trueup's configuration under Compose. Put your own repository in place of the example.
sources:
  - name: example
    url: /example
sinks:
  - {name: stdout, type: log}
