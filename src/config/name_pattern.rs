//! A name or a glob, standing for some of the profiles or servers.

use globset::{Glob, GlobMatcher};

use crate::{
    syntax::document::{Diagnostic, Node, Span},
    util::text,
};

#[derive(Clone, Debug)]
pub struct NamePattern {
    written: String,
    /// Compiling a glob is slow, and most patterns are plain names.
    glob: Option<GlobMatcher>,
    /// Absent on the command line.
    span: Option<Span>,
}

impl NamePattern {
    pub fn parse(written: &str) -> Result<Self, String> {
        let glob = (written.contains(['*', '?', '[', '{']))
            .then(|| Glob::new(written))
            .transpose()
            .map_err(|error| error.to_string())?;
        Ok(Self {
            written: written.to_owned(),
            glob: glob.map(|glob| glob.compile_matcher()),
            span: None,
        })
    }

    /// Splits at commas, but for those inside a glob's braces.
    pub fn parse_list(written: &str) -> Result<Vec<Self>, String> {
        let mut depth = 0;
        let separates = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth == 0
        };
        let names = written.split(separates).map(str::trim);
        names
            .filter(|name| !name.is_empty())
            .map(Self::parse)
            .collect()
    }

    pub fn read(node: &Node) -> Result<Self, Diagnostic> {
        let pattern =
            Self::parse(node.str()?).map_err(|message| Diagnostic::at(&node.span, message))?;
        Ok(Self {
            span: Some(node.span.clone()),
            ..pattern
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        self.written == name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    pub fn any_matches(patterns: &[Self], name: &str) -> bool {
        patterns.iter().any(|pattern| pattern.matches(name))
    }

    /// A pattern that matches nothing is a mistake: its cases would be left out in silence.
    pub fn check<'a>(
        &self,
        noun: &str,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), Diagnostic> {
        if names.clone().any(|name| self.matches(name)) {
            return Ok(());
        }
        let message = match self.glob {
            Some(_) => format!("no {noun} matches `{}`", self.written),
            None => format!("no {noun} is called `{}`", self.written),
        };
        Err(Diagnostic {
            excerpt: self.span.as_ref().map(|span| Box::new(span.excerpt())),
            ..Diagnostic::new(message).help(text::suggest(&self.written, names))
        })
    }
}
