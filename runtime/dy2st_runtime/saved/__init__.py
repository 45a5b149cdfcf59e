"""Programs in files, which run with neither their source nor the compiler.

A file (`archive`) holds a description (`description`) of `Contents`. Its program may use only what
is `allowed`, gets its checks back (`hardening`), and is called as a `LoadedProgram`.
"""
