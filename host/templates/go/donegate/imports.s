// With an assembly file in the package, the imports may have no body on any platform.
