---
# Seconds that each layer may take to answer.
noble_status_timeout: 10
# A certificate or token with fewer days left needs attention. deploy.yml renews the site's own from 30.
noble_status_certificate_days: 21
# So does a newest backup that is older than this, or none. With 0, neither does.
noble_status_backup_hours: 48
