"""The languages that the map reads, and what it looks for in each.

A query's captures mean the same in every language:

    @scope       a class or the like, whose members are listed under it
    @extension   a block that adds members to a type defined elsewhere
    @symbol      any other definition; what it defines inside is local, and left out
    @name        the name of one of those three
    @body        where its signature ends, if not at its own end
    @owner       the type that a method belongs to, where it is not written inside that type
    @use         a name that is called, read or given as a type
    @member      the same, after a dot
    @import      text that names other modules
"""

from typing import NamedTuple


class Language(NamedTuple):
    family: str  # files of one family can use each other's symbols
    grammar: str  # module:function
    query: str
    folder_is_package: bool = False  # files of one folder see each other without an import


_PYTHON = """
(class_definition name: (_) @name ":" @body) @scope
(function_definition name: (_) @name ":" @body) @symbol
(module (expression_statement (assignment left: (identifier) @name "=" @body) @symbol) (#match? @name "^[A-Z]"))
(call function: (identifier) @use)
(attribute object: (identifier) @use (#match? @use "^[A-Z]"))
(attribute attribute: (identifier) @member)
(class_definition superclasses: (argument_list (identifier) @use))
(type (identifier) @use)
(generic_type (identifier) @use)
(decorator (identifier) @use)
(import_from_statement name: (dotted_name) @use)
[(import_statement) (import_from_statement)] @import
"""

_JAVASCRIPT = """
(class_declaration name: (_) @name body: (_) @body) @scope
(class name: (_) @name body: (_) @body) @scope
(function_declaration name: (_) @name body: (_) @body) @symbol
(generator_function_declaration name: (_) @name body: (_) @body) @symbol
(class_body (method_definition name: (_) @name body: (_) @body) @symbol)
(class_body (_ (property_identifier) @name value: (arrow_function body: (_) @body)) @symbol)
(variable_declarator name: (identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @symbol
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name "=" @body) @symbol))
(assignment_expression left: (member_expression property: (_) @name)
  right: (function_expression body: (_) @body)) @symbol
(assignment_expression left: (member_expression object: (_) @exports property: (_) @name)
  right: (arrow_function body: (_) @body) (#any-of? @exports "exports" "module.exports")) @symbol
(call_expression function: (identifier) @use)
(new_expression constructor: (identifier) @use)
(member_expression object: (identifier) @use)
(member_expression property: (property_identifier) @member)
(import_specifier name: (identifier) @use)
(import_clause (identifier) @use)
(import_statement) @import
(variable_declarator value: (call_expression function: (identifier) @require) (#eq? @require "require")) @import
"""

_UNTYPED = "(class_heritage (identifier) @use)"

_JSX = """
(jsx_opening_element name: (identifier) @use)
(jsx_self_closing_element name: (identifier) @use)
"""

_TYPESCRIPT = """
(abstract_class_declaration name: (_) @name body: (_) @body) @scope
(interface_declaration name: (_) @name body: (_) @body) @scope
(internal_module name: (_) @name body: (_) @body) @scope
(enum_declaration name: (_) @name body: (_) @body) @symbol
(type_alias_declaration name: (_) @name) @symbol
(function_signature name: (_) @name) @symbol
(method_signature name: (_) @name) @symbol
(abstract_method_signature name: (_) @name) @symbol
(interface_body (property_signature name: (_) @name) @symbol)
(extends_clause value: (identifier) @use)
(type_identifier) @use
"""

_GO = """
(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @scope
(type_spec name: (_) @name type: (interface_type "{" @body)) @scope
(type_spec name: (_) @name) @symbol
(type_alias name: (_) @name) @symbol
(method_elem name: (_) @name) @symbol
(function_declaration name: (_) @name body: (_) @body) @symbol
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name body: (_) @body) @symbol
(const_spec name: (identifier) @name "=" @body) @symbol
(var_spec name: (identifier) @name "=" @body) @symbol
(call_expression function: (identifier) @use)
(selector_expression field: (_) @member)
(type_identifier) @use
(import_spec) @import
"""

_RUST = """
(trait_item name: (_) @name body: (_) @body) @scope
(mod_item name: (_) @name body: (_) @body (#not-eq? @name "tests")) @scope
(mod_item name: (_) @name body: (_) @body (#eq? @name "tests")) @symbol
(impl_item type: (_) @name body: (_) @body) @extension
(struct_item name: (_) @name body: (field_declaration_list) @body) @symbol
(struct_item name: (_) @name) @symbol
(enum_item name: (_) @name body: (_) @body) @symbol
(union_item name: (_) @name body: (_) @body) @symbol
(type_item name: (_) @name) @symbol
(const_item name: (_) @name "=" @body) @symbol
(static_item name: (_) @name "=" @body) @symbol
(function_item name: (_) @name body: (_) @body) @symbol
(function_signature_item name: (_) @name) @symbol
(macro_definition name: (_) @name ["{" "("] @body) @symbol
(call_expression function: (identifier) @use)
(macro_invocation macro: (identifier) @use)
(scoped_identifier path: (identifier) @use)
(scoped_identifier name: (identifier) @member)
(field_expression field: (field_identifier) @member)
(type_identifier) @use
(use_declaration) @import
"""

_JAVA = """
(class_declaration name: (_) @name body: (_) @body) @scope
(interface_declaration name: (_) @name body: (_) @body) @scope
(enum_declaration name: (_) @name body: (_) @body) @scope
(record_declaration name: (_) @name body: (_) @body) @scope
(annotation_type_declaration name: (_) @name body: (_) @body) @scope
(constructor_declaration name: (_) @name body: (_) @body) @symbol
(method_declaration name: (_) @name body: (_) @body) @symbol
(method_declaration name: (_) @name !body) @symbol
(method_invocation name: (_) @member)
(method_invocation object: (identifier) @use)
(field_access object: (identifier) @use)
(marker_annotation name: (identifier) @use)
(annotation name: (identifier) @use)
(type_identifier) @use
(import_declaration) @import
"""

LANGUAGE_BY_ENDING = {
    **dict.fromkeys((".py", ".pyi"), Language("python", "tree_sitter_python:language", _PYTHON)),
    **dict.fromkeys(
        (".js", ".jsx", ".mjs", ".cjs"),
        Language("javascript", "tree_sitter_javascript:language", _JAVASCRIPT + _UNTYPED + _JSX),
    ),
    **dict.fromkeys(
        (".ts", ".mts", ".cts"),
        Language("javascript", "tree_sitter_typescript:language_typescript", _JAVASCRIPT + _TYPESCRIPT),
    ),
    ".tsx": Language("javascript", "tree_sitter_typescript:language_tsx", _JAVASCRIPT + _TYPESCRIPT + _JSX),
    ".go": Language("go", "tree_sitter_go:language", _GO, folder_is_package=True),
    ".rs": Language("rust", "tree_sitter_rust:language", _RUST),
    ".java": Language("java", "tree_sitter_java:language", _JAVA, folder_is_package=True),
}


def language_of(path: str) -> Language:
    return LANGUAGE_BY_ENDING[path[path.rindex(".") :]]
