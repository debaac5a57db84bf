//! ELF and DWARF: the index, lines, scopes, locations and unwinding. It knows nothing of processes.
