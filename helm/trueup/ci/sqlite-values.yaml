# One source over SSH, on an existing claim, as whichever user the cluster picks.
config:
  sources:
    - name: payments
      url: git@git.example.com:data/payments.git
      ssh_key_file: /secrets/payments-git/key
      known_hosts_file: /secrets/payments-git/known_hosts
secrets: [payments-git]
persistence:
  existingClaim: workspace
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
serviceAccount: {create: false}
