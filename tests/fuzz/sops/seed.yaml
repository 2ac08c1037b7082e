#ENC[AES256_GCM,data:PhC//f6g,iv:UOzGssFQzt0+akep5r9tLj9vQOBD/rnxNlAMWXvuaMU=,tag:sT8cqjCUH2vBpDN7FFPzNg==,type:comment]
password: ENC[AES256_GCM,data:vPIJWh8nRA==,iv:FDvcSohYrcT5rc95K04U7nRF89ttsqZVIZsCwvLg4j0=,tag:vA+mpVfd9NLA+zL22NNDHQ==,type:str]
port: ENC[AES256_GCM,data:7bEYng==,iv:8LuTCXNPHoZHqkWWdeEu64RcKi6nhhR026iCXc9mzXg=,tag:cUiNxVudTqWjaSABlHjleg==,type:int]
inner:
    ratio: ENC[AES256_GCM,data:lGVP,iv:C52sHwcBin5xv7RDok8ULgrcss9cN8gwze/jNp/4bPA=,tag:Y3f7BDgEHsBP/bgf/BY4wg==,type:float]
    enabled: ENC[AES256_GCM,data:cHV/aQ==,iv:EH64Ck7FONZfLkqjiYH5SQI0C8T4+GfW/U61or5kZGs=,tag:onjLavIThntI8MJ1g7OB+w==,type:bool]
list:
    - ENC[AES256_GCM,data:fmRYkdA=,iv:OV+qJWmypJTDl7W0DRis2NXFU6P/wp0EROPQ5pC3UTc=,tag:VWjKixzG/7krmvN1SzLY5g==,type:comment]
    - ENC[AES256_GCM,data:vBRr,iv:imoVA84nWK0wZqJQBcfwLpaUrruP1vMBCL92D1c4Y7s=,tag:9FbikNGkXWv5N7XXcgLu9g==,type:str]
    - ENC[AES256_GCM,data:Z6qj7/FWTC1e,iv:y5iqbjdqykoi3O9TCbjSunS1jAsjNxo82LqJGr4hwHk=,tag:rC48UbgNnVqNgOXuTYS/uQ==,type:str]
note_unencrypted: open
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBCSkxETlpENW9Ed2dNeUw2
            T2VUdk5ySHpmS0loSlVZNGRwRDRDREgrWEFVCklJWGNIZnllT1dpRWhKa1hWS21i
            NWVlVEUzYS9qNlNWV2daSnJ5SXNVN0EKLS0tICsxTnhnWWUvRWN1RWJkbTV5d2c3
            YWVzWkQwSEF6a3A3OG15QUR4dXZsdHcKG29Cvys3TYUIvyz0JiHMTdpDi0ZJj6Y9
            9ZTKUufEk4jKOl+vAe6HRbwjC9jBAWzeG5YocebMSQLSthVrYllnNQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1e7pqv4lrw2wcvxdr2myyyg9ae3nhldkd2604y9e3we0gkvyl54hslt9mx7
    lastmodified: "2026-12-25T09:33:39Z"
    mac: ENC[AES256_GCM,data:QPm83xavAR8ayXYAcJjbCluwHECltE/Vjba78lNjwZT2MTPxQEha0MS6v/M+3u1yiJFK+lqpbFOd0qpXUbW4FGgeHAibsp83vNy8NryyP5AX4haC89qOreynXIoIxk04pqQhM/goRowVYYWh0mkeYmsnkbL0FwM1ENdN7+m07jg=,iv:E4Gsxwemaal5Op/ET+m+0qgGlDpOb6/vhFUqMG0/Q+4=,tag:ZE45KXgFVMCXMaBPm5uQ9A==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
