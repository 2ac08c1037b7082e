# about
password: ENC[AES256_GCM,data:RyPt1ZlE7A==,iv:NdqADshvkWqRQ0+XvTs4FGJRfpUjb3IpDmxeOEOAGLA=,tag:E0f3iYb92lkGFSJUf0kCWw==,type:str]
port: 5432
inner:
    ratio: 1.5
    enabled: true
list:
    # item
    - one
    - |-
      two
      lines
note_unencrypted: open
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBBUmZrUE1CR3FzamFPUmp2
            ZEM0Tm5MWjlObXRiUXJLZEdSUHpacDBhWFFBCk5GL016UGNFcnVoSlpQWWRrOXZN
            TEp3Nm5zM0N4cmdzTzhTbE1RSTVWZGsKLS0tIFFIUHZuTFZnTTlnRVBPcjgxd0pZ
            MnFnNWsvZEljcGFXU0VhWjB5dWt5UWsKS8s/hRrk79qEJ5DdG7nRax6dIh5ZdWD7
            u0BgCXugsQkjTeQyLJzYB0B+sKQWi08NCQJwRsZa43rYmSXG5PFKiw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1e7pqv4lrw2wcvxdr2myyyg9ae3nhldkd2604y9e3we0gkvyl54hslt9mx7
    encrypted_suffix: word
    lastmodified: "2026-12-25T09:33:39Z"
    mac: ENC[AES256_GCM,data:fI0SOgSBwnedC2+ZpK/3WoNb2Keauo3sWls+gjZhLJqN1pmEJZ46ld4ezv3wLhDPWnI5KCUsoy4BpaUC0usaDRENPokzhKrE6QHI9k3xyYOxK5YMECqZU0taD08IjOy4BUmIfR5hj9g41SuiHv83QMkEfhZFgmtUvCefuPdKY6w=,iv:YEGlIxgpUvJpMlbmYhnQiPpYiQ477KyWTDrSZ309Hks=,tag:ISF5iAvctLWIpK4PVvpVNg==,type:str]
    mac_only_encrypted: true
    version: 3.13.1
