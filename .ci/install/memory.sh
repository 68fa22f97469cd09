# Downloads the embedding model with the user-facing command. The system tests read it from .cache/models.
HOME="$PWD/.cache/model-home" CAVEMEM_MODEL_DIR="$PWD/.cache/models" node src/bin/cavemem.ts reindex
