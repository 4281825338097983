name: research-and-write
pattern: pipeline
members:
  - {id: researcher, role: researcher}
  - {id: writer, role: writer}
  - {id: editor, role: editor}
verdicts: [editor]
