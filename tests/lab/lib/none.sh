# shellcheck shell=bash
# A cluster that has never had a cloud provider. It keeps AWS's host names, and nothing talks to the stand-in.

prepare_for_cloud() { :; }
start_balancers() { :; }
