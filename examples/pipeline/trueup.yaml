suites:
  - {path: "suites/**", editors: [pipeline]}   # reporting a result needs edit access
