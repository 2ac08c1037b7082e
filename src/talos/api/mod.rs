//! The gRPC API of a Talos node.
