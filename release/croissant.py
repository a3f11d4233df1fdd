"""The release's description in Croissant 1.0, the metadata format of MLCommons."""

from typing import Any

import pyarrow as pa

from release.columns import FAILURE_COLUMNS, LABEL_COLUMNS
from release.manifest import table_name
from release.reading import Release

_TERMS = (
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileProperty", "fileObject", "fileSet"),
    *("format", "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet"),
    *("references", "regex", "repeated", "replace", "samplingRate", "separator", "source", "subField"),
    "transform",
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: f"cr:{term}" for term in _TERMS},
}
_TYPES = {
    pa.string(): "sc:Text",
    pa.int64(): "sc:Integer",
    pa.float64(): "sc:Float",
    pa.bool_(): "sc:Boolean",
}
_MEANINGS = {name: column.meaning for name, column in (FAILURE_COLUMNS | LABEL_COLUMNS).items()}


def describe(release: Release, summary: str, licenses: list[str], citation: str) -> dict[str, Any]:
    """A file object and a record set for each Parquet file."""
    manifest = release.manifest
    files, record_sets = [], []
    for subset, split, _ in manifest.tables():
        name = table_name(subset, split)
        files.append(
            {
                "@type": "cr:FileObject",
                "@id": name,
                "name": name,
                "contentUrl": name,
                "contentSize": f"{release.file(name).stat().st_size} B",
                "encodingFormat": "application/x-parquet",
                "sha256": release.checksums[name],
            }
        )
        schema, records = release.schema(subset, split), f"{subset}-{split}"
        meanings = _MEANINGS if "trace_id" in schema.names else {}
        fields = [_field(f"{records}/{c.name}", c.type, name, [c.name], meanings.get(c.name)) for c in schema]
        record_sets.append({"@type": "cr:RecordSet", "@id": records, "name": records, "field": fields})
    authors = [{"@type": "sc:Person", "name": author} for author in manifest.publisher.authors]
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest.publisher.title,
        "description": summary,
        "version": manifest.version,
        "license": licenses,
        "citeAs": citation,
        **({"creator": authors} if authors else {}),
        "distribution": files,
        "recordSet": record_sets,
    }


def _field(
    key: str, kind: pa.DataType, file: str, path: list[str], meaning: str | None = None
) -> dict[str, Any]:
    """`path` is the column, then the names that lead into it."""
    field: dict[str, Any] = {"@type": "cr:Field", "@id": key, "name": path[-1]}
    if meaning:
        field["description"] = meaning
    if pa.types.is_list(kind):
        field["repeated"], kind = True, kind.value_type
    if pa.types.is_struct(kind):
        return field | {"subField": [_field(f"{key}/{f.name}", f.type, file, [*path, f.name]) for f in kind]}
    source: dict[str, Any] = {"fileObject": {"@id": file}, "extract": {"column": path[0]}}
    if path[1:]:
        source["transform"] = {"jsonPath": ".".join(path[1:])}
    return field | {"dataType": _TYPES[kind], "source": source}
