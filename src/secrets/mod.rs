//! Vault, SOPS, .env files and masking.
