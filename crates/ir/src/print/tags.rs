//! Alias tags as metadata.

use super::debug::Metadata;
use super::syntax::{Escaped, list};
use crate::{ScopeSet, SourceType, Tag, Tags};

impl Metadata {
    /// The attachments that spell a tag of the function `name`, each after a comma.
    pub fn add_tag(&mut self, name: &str, tags: &Tags, tag: &Tag) -> String {
        let mut text = String::new();
        if let Some(ty) = &tag.ty {
            let (base, access) = (self.add_type(&ty.base), self.add_type(&ty.access));
            text += &format!(", !tbaa !{}", self.add(format!("!{{!{base}, !{access}, i64 {}}}", ty.offset as i64)));
        }
        for (kind, scopes) in [("alias.scope", tag.scopes), ("noalias", tag.avoids)] {
            if scopes != 0 {
                text += &format!(", !{kind} !{}", self.add_scopes(name, tags, scopes));
            }
        }
        text
    }

    fn add_type(&mut self, ty: &SourceType) -> usize {
        if let Some(&number) = self.types.get(&ty.fingerprint()) {
            return number;
        }
        let mut node = format!("!{{!\"{}\"", Escaped(ty.name()));
        for (member, offset) in ty.members() {
            node += &format!(", !{}, i64 {}", self.add_type(member), *offset as i64);
        }
        let number = self.add(node + "}");
        self.types.insert(ty.fingerprint(), number);
        number
    }

    fn add_scopes(&mut self, name: &str, tags: &Tags, scopes: ScopeSet) -> usize {
        let name = Escaped(name.as_bytes());
        let members = tags.domains().iter().enumerate().filter(|(scope, _)| scopes >> scope & 1 != 0);
        let nodes = list(members.map(|(scope, domain)| {
            let domain = self.add(format!("!{{!\"{name}: domain {}\"}}", domain.trailing_zeros()));
            format!("!{}", self.add(format!("!{{!\"{name}: scope {scope}\", !{domain}}}")))
        }));
        self.add(format!("!{{{nodes}}}"))
    }
}
