//! Trees of matchers: how they are read from a file, and how their variables are filled in.

use std::{borrow::Cow, path::PathBuf};

use serde_json::Value;

use super::{
    Known,
    compare::Type,
    leaf_matcher::{LEAVES, Leaf, Name},
    look_up,
    path::{Path, PathSource},
    pattern, spelling, spellings,
};
use crate::{
    syntax::{
        document::{Entry, Kind, Node, Problem, Problems, Span},
        vars::{Scope, Template, Text},
    },
    util::text,
};

/// A matcher that holds other matchers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branch {
    Length,
    All,
    Any,
    None,
    Not,
}

#[rustfmt::skip]
pub const BRANCHES: &[Known<Branch>] = &[
    (Branch::Length, "length", "The number of characters, items or keys."),
    (Branch::All, "all", "Holds for every item of an array, which must not be empty."),
    (Branch::Any, "any", "Holds for some item of an array."),
    (Branch::None, "none", "Holds for no item of an array."),
    (Branch::Not, "not", "Every matcher inside fails, on a value that is there and of the right type."),
];

#[derive(Debug)]
pub struct Matcher<L, P> {
    pub span: Span,
    pub test: Test<L, P>,
}

#[derive(Debug)]
pub enum Test<L, P> {
    Leaf(L),
    Branch(Branch, Box<[Matcher<L, P>]>),
    Path(P, Box<[Matcher<L, P>]>),
}

type Written = Matcher<LeafSource, PathSource>;
pub type Filled<'a> = Matcher<Cow<'a, Leaf>, Cow<'a, Path>>;

/// A leaf as a file has it: compiled already, unless it holds variables.
#[derive(Debug)]
enum LeafSource {
    Ready(Leaf),
    Late(Box<LateLeaf>),
}

#[derive(Debug)]
struct LateLeaf {
    name: Name,
    operand: Template,
    /// Only a string can be meant, so a captured number stands for its digits.
    is_for_text: bool,
    root: PathBuf,
}

/// What is written where "a value or matchers" belongs. All of them must hold.
#[derive(Debug)]
pub struct Matchers(Box<[Written]>);

impl Matchers {
    /// `fixed_type` is the type that the value always has, if it has one.
    pub fn read(
        node: &Node,
        fixed_type: Option<Type>,
        root: &std::path::Path,
        problems: &mut Problems,
    ) -> Option<Self> {
        Reader { root, problems }
            .matchers(node, fixed_type)
            .map(Self)
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        visit_all(&self.0, visit);
    }

    /// Fills in everything before any of it is checked, so that no short cut hides a mistake.
    pub fn fill(&self, scope: &Scope) -> Result<Box<[Filled<'_>]>, Problem> {
        fill_all(&self.0, scope)
    }
}

struct Reader<'a> {
    root: &'a std::path::Path,
    problems: &'a mut Problems,
}

impl Reader<'_> {
    fn matchers(&mut self, node: &Node, fixed_type: Option<Type>) -> Option<Box<[Written]>> {
        let Kind::Table(entries) = &node.kind else {
            let test = self.leaf(Name::Equals, node, fixed_type)?;
            return Some(
                [Matcher {
                    span: node.span.clone(),
                    test,
                }]
                .into(),
            );
        };
        if entries.is_empty() {
            let problem = Problem::at(&node.span, "an empty table of matchers checks nothing");
            return self
                .problems
                .reject(problem.help("for an empty object, write `equals = {}`"));
        }
        let read = entries.iter().map(|entry| self.matcher(entry, fixed_type));
        // Collected twice, so that reading goes on past the first mistake.
        read.collect::<Vec<_>>().into_iter().collect()
    }

    fn matcher(&mut self, entry: &Entry, fixed_type: Option<Type>) -> Option<Written> {
        let Entry { key, span, value } = entry;
        let test = if key.starts_with('$') {
            let path = self.problems.keep(match fixed_type {
                Some(scalar @ (Type::String | Type::Number)) => {
                    let message = format!("a JSONPath finds nothing in {}", scalar.noun());
                    Err(Problem::at(span, message).help("`expect.json` reads the text as JSON"))
                }
                _ => PathSource::read(key, span),
            });
            let inner = self.matchers(value, None);
            Test::Path(path?, inner?)
        } else if let Some(branch) = look_up(BRANCHES, key) {
            let inner_type = match (branch, fixed_type) {
                (Branch::Not, _) => fixed_type,
                (Branch::Length, None | Some(Type::String | Type::Array)) => Some(Type::Number),
                (_, None | Some(Type::Array)) => None,
                (_, Some(kind)) => return self.problems.reject(never_holds(key, kind, span)),
            };
            Test::Branch(branch, self.matchers(value, inner_type)?)
        } else if let Some(name) = look_up(LEAVES, key) {
            self.leaf(name, value, fixed_type)?
        } else {
            return self.problems.reject(unknown_matcher(entry));
        };
        Some(Matcher {
            span: span.clone(),
            test,
        })
    }

    fn leaf(
        &mut self,
        name: Name,
        node: &Node,
        fixed_type: Option<Type>,
    ) -> Option<Test<LeafSource, PathSource>> {
        let operand = self.problems.keep(Template::read(node))?;
        let late = |operand| {
            let is_for_text = matches!(name, Name::StartsWith | Name::EndsWith)
                || (name == Name::Contains && fixed_type == Some(Type::String));
            let late = LateLeaf {
                name,
                operand,
                is_for_text,
                root: self.root.to_owned(),
            };
            Some(Test::Leaf(LeafSource::Late(late.into())))
        };
        let mut has_variable = false;
        operand.visit(&mut |text| has_variable |= text.as_literal().is_none());
        if has_variable {
            return late(operand);
        }
        let value = self.problems.keep(Scope::default().value(&operand))?;
        let leaf = self
            .problems
            .keep(Leaf::new(name, value, self.root, &node.span))?;
        match fixed_type.filter(|kind| !leaf.applies_to(*kind)) {
            Some(kind) if name == Name::Equals => self
                .problems
                .reject(node.mismatch(&format!("{} or matchers", kind.noun()))),
            Some(kind) => {
                self.problems
                    .reject(never_holds(spelling(LEAVES, name), kind, &node.span))
            }
            None if leaf.is_heavy() => late(operand),
            None => Some(Test::Leaf(LeafSource::Ready(leaf))),
        }
    }
}

fn never_holds(key: &str, kind: Type, span: &Span) -> Problem {
    let problem = Problem::at(
        span,
        format!("this `{key}` can never hold: the value is {}", kind.noun()),
    );
    match kind {
        Type::Array => problem.help("to look at its items, use `all`, `any` or `none`"),
        Type::String => problem.help("`expect.json` reads the text as JSON"),
        _ => problem,
    }
}

fn unknown_matcher(Entry { key, span, .. }: &Entry) -> Problem {
    let for_data = format!(
        "a table always holds matchers: put data under `equals` or `includes`, or pick a field with `\"$.{key}\"`"
    );
    let help = match text::nearest(key, spellings(LEAVES).chain(spellings(BRANCHES))) {
        Some(near) => format!("did you mean `{near}`? If not, {for_data}"),
        None => for_data,
    };
    Problem::at(span, format!("unknown matcher `{key}`")).help(help)
}

fn visit_all(matchers: &[Written], visit: &mut dyn FnMut(&Text)) {
    for matcher in matchers {
        match &matcher.test {
            Test::Leaf(LeafSource::Ready(_)) => {}
            Test::Leaf(LeafSource::Late(late)) => late.operand.visit(visit),
            Test::Branch(_, inner) => visit_all(inner, visit),
            Test::Path(path, inner) => {
                path.visit(visit);
                visit_all(inner, visit);
            }
        }
    }
}

fn fill_all<'a>(matchers: &'a [Written], scope: &Scope) -> Result<Box<[Filled<'a>]>, Problem> {
    let fill = |Matcher { span, test }: &'a Written| {
        let test = match test {
            Test::Leaf(LeafSource::Ready(leaf)) => Test::Leaf(Cow::Borrowed(leaf)),
            Test::Leaf(LeafSource::Late(late)) => Test::Leaf(Cow::Owned(late.fill(scope, span)?)),
            Test::Branch(branch, inner) => Test::Branch(*branch, fill_all(inner, scope)?),
            Test::Path(path, inner) => Test::Path(path.fill(scope)?, fill_all(inner, scope)?),
        };
        Ok(Matcher {
            span: span.clone(),
            test,
        })
    };
    matchers.iter().map(fill).collect()
}

impl LateLeaf {
    fn fill(&self, scope: &Scope, span: &Span) -> Result<Leaf, Problem> {
        let (pattern, quote): (_, fn(&str) -> String) = match (self.name, &self.operand) {
            (Name::Matches, Template::Text(text)) => (text, regex::escape),
            (Name::Glob, Template::Text(text)) => (text, pattern::quote_glob),
            (_, operand) => {
                let operand = match scope.value(operand)? {
                    Value::Number(number) if self.is_for_text => number.to_string().into(),
                    value => value,
                };
                return Leaf::new(self.name, operand, &self.root, span);
            }
        };
        let (mut leaf, shown) = pattern::fill(pattern, quote, scope, |source| {
            Leaf::new(self.name, source.into(), &self.root, span)
        })?;
        leaf.operand = shown.into();
        Ok(leaf)
    }
}
