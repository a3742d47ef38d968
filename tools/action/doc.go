// Package action holds the scripts of the GitHub action in action.yml, and their tests.
package action
