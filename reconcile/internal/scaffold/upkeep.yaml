# Settings for the whole fleet. Each cluster has its own file in clusters/.
apiVersion: upkeep/v1

# If this branch is protected, name another for upkeep's status commits.
# statusBranch: upkeep-status

# Kubernetes moves one minor at a time. To go further in one pull request, list a version of each minor on the way.
releases: []

# Any key of a cluster's file, for all clusters.
defaults: {}
