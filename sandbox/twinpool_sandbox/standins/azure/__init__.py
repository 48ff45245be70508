"""The stand-in for `azure-native`."""
