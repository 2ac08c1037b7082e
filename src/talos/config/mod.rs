//! Secrets bundles and machine configs, generated from talhelper files.
