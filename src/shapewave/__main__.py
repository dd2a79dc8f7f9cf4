"""`python -m shapewave`."""

from shapewave.cli import main

if __name__ == "__main__":
    main(prog_name="shapewave")
