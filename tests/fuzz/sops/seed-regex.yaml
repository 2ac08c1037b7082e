# about
password: ENC[AES256_GCM,data:4GqZWjeOcg==,iv:vmeZFWosV767G6qFKcxtL0H3HtksZ2fqSsqJc+/KG0s=,tag:BDGXoT0uv0vhuVpOupsqeQ==,type:str]
port: 5432
inner:
    ratio: 1.5
    enabled: true
list:
    - ENC[AES256_GCM,data:C8MPsbI=,iv:EaVCaw3xD9sszemO9Q9CqZL5TXGMBtDUmLbF1o5VlPc=,tag:EhV/U6q0sJLgcEil/O95fQ==,type:comment]
    - ENC[AES256_GCM,data:9CFg,iv:eXXjHF3XFK1n04mpln1SMZSa03KlsAZeQmY6zK+xfDQ=,tag:YlwdHTb/nbhaUYT5oBCpog==,type:str]
    - ENC[AES256_GCM,data:kbYuhJaFfrFN,iv:+4/B0s/rzAxBdK/xQekMvOiXNaIvW6Jyv02yyrfd004=,tag:L9udD8dDX/B1MA3oCOYqbg==,type:str]
note_unencrypted: open
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBCMFRaYVpmVTRxTlI3OHNh
            MnlodE9WelJSY1lyb3J5aGxDWkxQSE54WWkwCnY3TlBpdmdzdzdPVkowK0xYbEs4
            Q2RVMkQrVEMxY0ZuV1hzY1ZRa3QxbGcKLS0tIFdWWk16WEQ0cHhpRUoyWlEwK20x
            TVZ6OUlDd1R5RkpIYXBkTmdOV2tGNUUKy8sMKiu8ODWaFsscrXIdIvMlNejzXxO8
            1A4L4EjlIV3/+n0iEnIiNhHZw/yyEHdyKph7sG2jTboTf+fRVdIpXQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1e7pqv4lrw2wcvxdr2myyyg9ae3nhldkd2604y9e3we0gkvyl54hslt9mx7
    encrypted_regex: ^(password|list)$
    lastmodified: "2026-12-25T09:33:39Z"
    mac: ENC[AES256_GCM,data:M2hEPwh/f5ktWrrBuMfjvHPGM/7fhEE6iOtqvZtdi7LVGgn8qHB4GLi9nuupv+xdJuQQTQ9IwL/pQZAyeX2aA1sFZVgTZdODOdVrXtjLcWvyw4poSJLXHK3/Qn9mrEskyYr4xr7EVRieSBTuEMsHCvP3wuGk/PgGd7/VzLEDEDg=,iv:OM0My4clpqua7RFG8mYw/vEsgLKK8L3N6EaB4ZHxkw4=,tag:q1ba/6TobdjvFkw6jDgZ8A==,type:str]
    version: 3.13.1
