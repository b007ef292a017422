//! These tests check how changes are classified. Each row is `OLD => NEW => CLASS: PART OF A
//! MESSAGE`, with `'` for `"`.

use serde_json::{Value, json};

use super::{changes, is_breaking};
use crate::protocol::{ListKind, rules::Violation};

#[track_caller]
fn check(kind: ListKind, item: impl Fn(Value) -> Value, rows: &str) {
    for row in rows.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let row = row.replace('\'', "\"");
        let [old, new, expected] = Vec::from_iter(row.split(" => "))[..] else {
            panic!("{row}")
        };
        let [old, new] = [old, new].map(|text| item(serde_json::from_str(text).expect(&row)));
        let found = changes(kind, old, new);
        let (class, text) = expected.split_once(": ").unwrap_or((expected, ""));
        let is_certain =
            |change: &Violation| is_breaking(change) && !change.message.starts_with("cannot tell");
        let worst = match found.iter().map(is_breaking).max() {
            Some(true) if found.iter().any(is_certain) => "breaking",
            Some(true) => "unproved",
            Some(false) => "compatible",
            None => "same",
        };
        assert_eq!(worst, class, "{row}\n{found:#?}");
        assert!(
            found.is_empty() || found.iter().any(|change| change.message.contains(text)),
            "{row}\n{found:#?}"
        );
    }
}

fn with_field(schema: Value) -> Value {
    json!({ "type": "object", "properties": { "x": schema } })
}

#[test]
fn classifies_input_field_changes() {
    check(ListKind::Tools, |schema| json!({ "inputSchema": with_field(schema) }), "
        {'type':'string'} => {'type':'integer'} => breaking: `x` can no longer be a string
        {'type':'number'} => {'type':'integer'} => breaking: can no longer be a fraction
        {'type':'integer'} => {'type':'number'} => compatible: can now be a fraction
        {'type':['string','null']} => {'type':'string'} => breaking: can no longer be null
        {'type':'string'} => {'anyOf':[{'type':'string'},{'type':'null'}]} => compatible: can now be null
        {'type':['string','null']} => {'type':['null','string']} => same
        {'type':'string','nullable':true} => {'type':['string','null']} => compatible
        {'type':'string','nullable':true} => {'type':'string'} => breaking: can no longer be null
        true => {'type':'string'} => breaking: can no longer be an object
        {'type':'string'} => true => compatible: can now be
        {'enum':['a','b']} => {'enum':['a']} => breaking: can no longer be 'b'
        {'enum':['a']} => {'enum':['a','b']} => compatible: can now be 'b'
        {'enum':['a','b']} => {'enum':['b','a']} => same
        {'type':'string'} => {'type':'string','enum':['a']} => breaking: other than the enumerated values
        {'enum':['a','bb']} => {'type':'string','maxLength':2} => compatible: can now be a string
        {'enum':['a','bb']} => {'type':'string','maxLength':1} => breaking: `maxLength` changed from none to 1
        {'enum':['a']} => {'oneOf':[{'const':'a','description':'A'},{'const':'b'}]} => compatible: can now be 'b'
        {'maximum':10} => {'maximum':5} => breaking: `maximum` changed from 10 to 5
        {'maximum':5} => {'maximum':10} => compatible: `maximum` changed from 5 to 10
        {'maximum':5} => {'maximum':5.0} => same
        {'minimum':0} => {'exclusiveMinimum':0} => breaking: `exclusiveMinimum`
        {'exclusiveMinimum':0} => {'minimum':0} => compatible: `exclusiveMinimum`
        {'maximum':9007199254740993} => {'maximum':9007199254740992} => breaking: `maximum`
        {} => {'minLength':1} => breaking: `minLength`
        {'pattern':'^a'} => {'pattern':'^b'} => unproved: `pattern`
        {'pattern':'^a'} => {} => compatible: `pattern`
        {'multipleOf':4} => {'multipleOf':2} => compatible: `multipleOf`
        {'multipleOf':2} => {'multipleOf':4} => breaking: `multipleOf`
        {'format':'int64'} => {'format':'int32'} => breaking: `format`
        {'format':'uint32'} => {'format':'int64'} => compatible: `format`
        {'items':{'type':'number'}} => {'items':{'type':'integer'}} => breaking: `x[]` can no longer be a fraction
        {'type':'array'} => {'type':'array','uniqueItems':true} => breaking: `uniqueItems`
        {'prefixItems':[{'type':'string'},true]} => {'prefixItems':[true,{'type':'string'}]} => unproved: `prefixItems`
        {'additionalProperties':{'type':'number'}} => {'additionalProperties':{'type':'integer'}} => breaking: `x.*`
        {'type':'object','additionalProperties':true} => {'type':'object','properties':{'a':{'type':'string'}}} => breaking: `x.a` can no longer
        {'not':{'const':1}} => {'not':{'const':2}} => unproved: `not`
        {'not':{'const':1},'maximum':1} => {'not':{'const':1},'maximum':2} => compatible: `maximum`
        {'x-unit':'s'} => {'x-unit':'ms'} => unproved: `x-unit`
        {'description':'a'} => {'description':'b'} => compatible: descriptions
        {'anyOf':[{'type':'string'},{'type':'null'}]} => {'anyOf':[{'type':'null'},{'type':'string'}]} => same
        {'oneOf':[{'type':'integer'}]} => {'oneOf':[{'type':'integer'},{'type':'number'}]} => unproved: may overlap
        {'$ref':'https://a.invalid/1'} => {'$ref':'https://a.invalid/2'} => unproved: `$ref`
        {'type':'integer','exclusiveMinimum':0} => {'type':'integer','minimum':1} => compatible: allows the same
        {'type':'integer','exclusiveMaximum':9.5} => {'type':'integer','maximum':9} => compatible: allows the same
        {'type':'integer','exclusiveMinimum':0} => {'type':'integer','minimum':2} => breaking: `minimum`
        {'type':'number','exclusiveMinimum':0} => {'type':'number','minimum':1} => breaking: `minimum`
        {'type':'integer','format':'uint8'} => {'type':'integer','format':'uint8','maximum':255} => compatible: allows the same
        {'type':'integer','format':'uint8'} => {'type':'integer','format':'uint8','maximum':254} => breaking: `maximum`
        {'type':'integer'} => {'type':'integer','multipleOf':1} => compatible: allows the same
        {'type':'object'} => {'type':'object','propertyNames':{'type':'string'}} => compatible: allows the same
        {'anyOf':[{'not':{}},{'type':'string'}]} => {'type':'string'} => compatible: allows the same
        {'type':'integer'} => {'oneOf':[{'const':'all'},{'type':'integer'}]} => compatible: can now be a string
        {'enum':[1.0,-0.0,{'a':1,'b':2}]} => {'enum':[{'b':2,'a':1},0,1]} => same
        {'enum':['a']} => {'pattern':'^b'} => breaking: `pattern`
        {'type':'string','format':'uri'} => {'type':'string','format':'uri-reference'} => unproved: `format`
        {'type':'string','format':'uuid'} => {'type':'string','format':'uuid','maxLength':36} => unproved: `maxLength`
        {'type':'integer','minimum':1,'maximum':2} => {'enum':[1,2]} => unproved: other than the enumerated values
        {'type':'number'} => {'anyOf':[{'maximum':0},{'minimum':0}]} => unproved: `maximum`
        {'type':['string','null'],'not':{'type':'null'}} => {'type':'string'} => unproved: can no longer be null
        {'type':'int'} => {'type':'string'} => unproved: invalid `type`
        {'type':'string'} => {'type':'string','required':true} => unproved: invalid `required`
        {'enum':'a'} => {'enum':['b']} => unproved: invalid `enum`
        'integer' => {'type':'string'} => unproved: not a schema
        {'required':null,'maximum':1} => {'required':null,'maximum':2} => compatible: `maximum`
    ");
}

#[test]
fn classifies_widened_object_inputs() {
    let old = "{'type':'object','properties':{'a':{'type':'string'}},'required':['a'],'additionalProperties':false}";
    let rows = "
        OLD => {'anyOf':[{'type':'object','additionalProperties':true},{'type':'string'}]} => compatible: `x` can now be any object
        OLD => {'anyOf':[{'type':'object','properties':{'b':{}}},{'type':'object'}]} => compatible: `x` can now be any object
        OLD => {'type':'object','additionalProperties':{}} => compatible: `x` can now be any object
        OLD => {} => compatible: `x` can now be any object
        OLD => {'type':'object','additionalProperties':{'type':'string'}} => compatible: `x.a` is no longer required
        OLD => {'type':'object','additionalProperties':{'type':'integer'}} => breaking: `x.a` can no longer be a string
        OLD => {'anyOf':[{'type':'object','required':['b']},{'type':'string'}]} => breaking: `x.b` is now required
        OLD => {'anyOf':[{'type':'object','additionalProperties':false},{'type':'string'}]} => breaking: `x.a` was removed
        OLD => {'type':'object','properties':{'b':{}},'additionalProperties':true} => breaking: `x.a` was removed
        OLD => {'type':'object'} => breaking: `x.a` was removed
    ";
    let input = |schema| json!({ "inputSchema": with_field(schema) });
    check(ListKind::Tools, input, &rows.replace("OLD", old));
    let output = |schema| json!({ "outputSchema": with_field(schema) });
    let row = "OLD => {'anyOf':[{'type':'object'},{'type':'null'}]} => breaking: `x.a` was removed";
    check(ListKind::Tools, output, &row.replace("OLD", old));
}

#[test]
fn classifies_root_input_changes() {
    check(ListKind::Tools, |schema| json!({ "inputSchema": schema }), "
        {'type':'object'} => {'type':'object','properties':{'a':{'type':'string'}}} => compatible: `a` was added
        {'type':'object'} => {'type':'object','properties':{'a':{}},'required':['a']} => breaking: `a` is now required
        {'properties':{'a':{}},'required':['a']} => {'properties':{'a':{}}} => compatible: `a` is no longer required
        {'properties':{'a':{}}} => {'properties':{}} => breaking: `a` was removed
        {'properties':{'description':{}}} => {'properties':{}} => breaking: `description` was removed
        {'required':['a','b']} => {'required':['b','a']} => same
        {'type':'object'} => {'type':'object','additionalProperties':false} => breaking: can no longer have additional fields
        {'additionalProperties':false} => {} => compatible: can now have additional fields
        {'properties':{'a':{'type':'string'}}} => {'properties':{'a':{'$ref':'#/$defs/A'}},'$defs':{'A':{'type':'string'}}} => same
        {'additionalProperties':{'$ref':'#/$defs/A'},'$defs':{'A':{'maximum':2}}} => {'additionalProperties':{'$ref':'#/$defs/A'},'$defs':{'A':{'maximum':1}}} => breaking: `maximum`
        {'not':{'$ref':'#/$defs/A'},'$defs':{'A':{'maximum':1}}} => {'not':{'$ref':'#/$defs/A'},'$defs':{'A':{'maximum':2}}} => unproved: its `not` depends on
        {'properties':{'next':{'$ref':'#'},'n':{'maximum':1}}} => {'properties':{'next':{'$ref':'#'},'n':{'maximum':2}}} => compatible: `n` had
        {'properties':{'next':{'$ref':'#'},'n':{'maximum':2}}} => {'properties':{'next':{'$ref':'#'},'n':{'maximum':1}}} => breaking: `n` had
        {'$ref':'#','maximum':1} => {'$ref':'#','maximum':2} => unproved: too complex
        {'$defs':{'A':{'$id':'a','maximum':2}}} => {'$defs':{'A':{'$id':'a','maximum':1}}} => unproved: nested `$id`
        {'$schema':'http://json-schema.org/draft-07/schema#','dependentRequired':{'a':['b']}} => {'dependentRequired':{'a':['b']}} => unproved: `$schema`
        {'$schema':'http://json-schema.org/draft-07/schema#'} => {'type':'object','properties':{'a':{'type':'string'}}} => compatible: `a` was added
        {} => {'type':'object'} => compatible: allows the same
        {'type':'object','properties':{'a':{}}} => {} => breaking: `a` was removed
        {'type':'object','properties':{'a':{}}} => {'type':'object','additionalProperties':true} => breaking: `a` was removed
    ");
}

#[test]
fn classifies_tagged_enum_changes() {
    let internal = |tag: &Value| json!({ "type": "object", "properties": { "kind": { "const": tag } }, "required": ["kind"] });
    let external = |tag: &Value| json!({ "type": "object", "properties": { tag.as_str().unwrap(): {} }, "required": [tag], "additionalProperties": false });
    for variant in [internal, external] {
        let tool = |tags: Value| json!({ "inputSchema": with_field(json!({ "oneOf": Vec::from_iter(tags.as_array().unwrap().iter().map(variant)) })) });
        check(
            ListKind::Tools,
            tool,
            "
            ['a','b'] => ['b','a'] => same
            ['a','b'] => ['a','b','c'] => compatible
            ['a','b','c'] => ['a','b'] => breaking
        ",
        );
    }
}

#[test]
fn classifies_output_changes() {
    check(ListKind::Tools, |schema| json!({ "outputSchema": schema }), "
        {'properties':{'a':{}}} => {'properties':{}} => breaking: output `a` was removed
        {'type':'object','additionalProperties':false} => {'type':'object','properties':{'a':{}},'required':['a'],'additionalProperties':false} => compatible: `a` was added
        {'required':['a']} => {'required':[]} => breaking: `a` is no longer required
        {'required':[]} => {'required':['a']} => compatible: `a` is now required
        {'type':'string'} => {'type':['string','null']} => breaking: can now be null
        {'type':['string','null']} => {'type':'string'} => compatible: can no longer be null
        {'type':'integer'} => {'type':'string'} => breaking: can now be a string
        {'enum':[1]} => {'enum':[1,2]} => breaking: can now be 2
        {'maximum':1} => {'maximum':2} => breaking: `maximum` changed from 1 to 2
        {'type':'object'} => null => breaking: `outputSchema` was removed
        null => {'type':'object'} => compatible: `outputSchema` was added
    ");
}

#[test]
fn classifies_tool_changes() {
    check(ListKind::Tools, |tool| tool, "
        {} => null => breaking: the tool was removed
        null => {} => compatible: the tool was added
        {'description':'a'} => {'description':'b'} => compatible: `description` changed
        {'description':null,'annotations':{'title':null}} => {} => same
        {'annotations':{'readOnlyHint':true}} => {} => breaking: no longer read-only
        {'annotations':{'destructiveHint':false}} => {'annotations':{'readOnlyHint':true}} => compatible: now read-only
        {'annotations':{'destructiveHint':false}} => {} => breaking: no longer non-destructive
        {} => {'annotations':{'readOnlyHint':false}} => compatible: `readOnlyHint`
        {} => {'execution':{'taskSupport':'required'}} => breaking: from none to 'required'
        {} => {'execution':{'taskSupport':'forbidden'}} => same
        {'execution':{'taskSupport':'forbidden'}} => {} => same
        {} => {'execution':{'taskSupport':'optional'}} => compatible: `execution.taskSupport`
        {'execution':{'taskSupport':'required'}} => {'execution':{'taskSupport':'optional'}} => compatible: to 'optional'
        {'execution':{'taskSupport':'optional'}} => {} => breaking: to none
        {'execution':{'taskSupport':'optional'}} => {'execution':{'taskSupport':'required'}} => breaking: to 'required'
        {} => {'execution':{'queue':'slow'}} => unproved: `execution.queue`
        {'execution':'a'} => {'execution':'b'} => unproved: `execution`
        {'annotations':'a'} => {'annotations':'b'} => unproved: `annotations`
        {} => {'annotations':{'costHint':1}} => unproved: `costHint`
        {} => {'x-scope':'admin'} => unproved: `x-scope`
    ");
}

#[test]
fn classifies_prompt_and_resource_changes() {
    check(
        ListKind::Prompts,
        |arguments| json!({ "arguments": arguments }),
        "
        [{'name':'a'}] => [] => breaking: `a` was removed
        [{'name':'a'}] => [{'name':'a','required':true}] => breaking: `a` is now required
        null => [{'name':'a'}] => compatible: `a` was added
        [{'name':'a'},{'name':'b'}] => [{'name':'b'},{'name':'a'}] => same
    ",
    );
    check(
        ListKind::Resources,
        |resource| resource,
        "
        {'mimeType':'text/plain'} => {'mimeType':'text/html'} => breaking: `mimeType` changed
        {'size':1,'annotations':{'lastModified':'a'}} => {'size':2} => same
    ",
    );
    check(
        ListKind::ResourceTemplates,
        |template| template,
        "{} => null => breaking: the resource template was removed",
    );
}
