//! Reading HCL's JSON form into the tree that the native form gives.

pub mod json_edit;
mod layout;
mod schema;
mod tree;
mod value;

use schema::{Meaning, Scope};
use tree::{Entry, Node, Shape};

use super::{Attribute, Block, Body, Document, SyntaxError};
use crate::source::Name;
use crate::source::Span;

/// Reads a `.tf.json` or `.tofu.json` file.
pub fn parse_json(text: &str) -> Result<Document, SyntaxError> {
    document(text, Scope::File)
}

/// Reads a `.tfvars.json` file, where every key is an argument and every string is literal.
pub fn parse_json_values(text: &str) -> Result<Document, SyntaxError> {
    document(text, Scope::Literals)
}

fn document(text: &str, scope: Scope) -> Result<Document, SyntaxError> {
    let body = Outline { text, levels: Vec::new() }.body(&tree::parse(text)?, scope)?;
    Ok(Document { body, legacy_syntax: None })
}

struct Outline<'a> {
    text: &'a str,
    /// The objects and arrays met so far that only group blocks, between a block's type and its body.
    levels: Vec<Span>,
}

/// What the blocks under one key have in common.
struct Header {
    kind: Name,
    label_count: usize,
    scope: Scope,
}

impl Outline<'_> {
    fn body(&mut self, node: &Node, scope: Scope) -> Result<Body, SyntaxError> {
        let mut body = Body::default();
        for member in objects(node)?.into_iter().flat_map(|object| &object.entries) {
            let name = Name::from(member.name(self.text));
            match schema::meaning(scope, &name) {
                _ if name == "//" => {}
                Meaning::Argument(reading) => {
                    let value = value::lower(self.text, &member.value, reading)?;
                    body.attributes.push(Attribute { name, name_span: member.key.unwrap_or_default(), value });
                }
                Meaning::Block(label_count, scope) => {
                    self.blocks(&Header { kind: name, label_count, scope }, &[], member, &mut body.blocks)?;
                }
            }
        }
        Ok(body)
    }

    fn blocks(
        &mut self,
        header: &Header,
        labels: &[Name],
        member: &Entry,
        blocks: &mut Vec<Block>,
    ) -> Result<(), SyntaxError> {
        let is_array = member.value.shape == Shape::Array;
        if is_array {
            self.levels.push(member.value.span);
        }
        for object in objects(&member.value)? {
            if labels.len() == header.label_count {
                blocks.push(Block {
                    kind: header.kind.clone(),
                    labels: labels.to_vec(),
                    name_span: member.key.unwrap_or_default(),
                    span: if is_array { object.span } else { member.span() },
                    braces: object.span,
                    body: self.body(object, header.scope)?,
                });
                continue;
            }
            self.levels.push(object.span);
            for labelled in &object.entries {
                let label = Name::from(labelled.name(self.text));
                if label != "//" {
                    self.blocks(header, &[labels, &[label]].concat(), labelled, blocks)?;
                }
            }
        }
        Ok(())
    }
}

/// Wherever the outline has an object, it can have an array of objects, or `null` for none.
fn objects(node: &Node) -> Result<Vec<&Node>, SyntaxError> {
    let mut nodes = match node.shape {
        Shape::Array => node.entries.iter().map(|element| &element.value).collect(),
        _ => vec![node],
    };
    nodes.retain(|node| node.shape != Shape::Null);
    match nodes.iter().find(|node| node.shape != Shape::Object) {
        Some(other) => Err(SyntaxError::new(other.span, "expected a JSON object, or an array of objects")),
        None => Ok(nodes),
    }
}
