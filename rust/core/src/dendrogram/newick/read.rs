//! Reading one rooted, ultrametric Newick tree.
//!
//! A node's height is its longest path down to a leaf. Names of internal nodes, comments and the
//! root's own length are skipped, and a node with one child only lengthens a branch.

use std::borrow::Cow;

use super::Lengths;
use super::decimal::Decimal;
use super::scanner::Scanner;
use crate::Result;
use crate::dendrogram::{Dendrogram, Origin, rank_names};
use crate::merges::{Merges, Node, check_leaf_count};
use crate::runtime::{Job, memory};
use crate::settings::Ties;
use crate::ties::Tolerance;

/// The leaves' names in the order of their numbers, if the text has any.
pub type Names<'a> = Option<Vec<Cow<'a, str>>>;

/// With room for lists that have just doubled, and for the labels as Python strings.
const BYTES_PER_MARK: usize = 160;

/// Leaves and internal nodes are counted apart, since the number of leaves is known only at the end.
#[derive(Clone, Copy)]
enum Id {
    Leaf(Node),
    Internal(Node),
}

#[derive(Clone, Copy)]
struct Subtree {
    id: Id,
    longest: Decimal,
    /// By how much the shortest path down to a leaf falls short of the longest.
    spread: f64,
}

#[derive(Default)]
struct Parsed<'a> {
    names: Vec<Option<Cow<'a, str>>>,
    name_offsets: Vec<usize>,
    children: Vec<Id>,
    /// Each internal node's height, number of children, spread, and closing bracket.
    nodes: Vec<(f64, usize, f64, usize)>,
    scratch: String,
}

impl Dendrogram {
    /// Paths from the root to the leaves may differ by `slack` times the longest, for rounded lengths.
    ///
    /// Leaves are numbered as they appear, unless their names are the numbers `0..n` themselves.
    pub fn from_newick<'a>(
        text: &'a str,
        lengths: Lengths,
        slack: f64,
        job: &Job,
    ) -> Result<(Self, Names<'a>)> {
        // Brackets count too, since text that only opens them still fills the stack of open nodes.
        let marks = text.bytes().filter(|byte| matches!(byte, b',' | b'(')).count();
        memory::require(marks * BYTES_PER_MARK + text.len(), "reading this Newick text")?;
        let mut scanner = Scanner::new(text);
        let mut parsed = Parsed::default();
        parsed.read(&mut scanner, lengths, job)?;
        let n = parsed.names.len();
        check_leaf_count(n)?;
        parsed.check_heights(&scanner, lengths, slack)?;

        let mut merges = Merges::new(n);
        let mut children = parsed.children.iter().map(|&id| match id {
            Id::Leaf(leaf) => leaf,
            Id::Internal(i) => n as Node + i,
        });
        for &(height, count, ..) in &parsed.nodes {
            merges.join(children.by_ref().take(count), height);
        }
        let origin = Origin::imported(Ties::Merge, Tolerance::DEFAULT);
        let build = |merges: &Merges, ranks: Option<&[u32]>| {
            Self::build(merges, origin, Tolerance::EXACT, ranks, job)
        };
        let offsets = parsed.name_offsets;
        match parsed.names.iter().position(Option::is_none) {
            Some(_) if parsed.names.iter().all(Option::is_none) => {
                return Ok((build(&merges, None)?, None));
            }
            Some(leaf) => {
                return Err(scanner.fault(offsets[leaf], "this leaf has no name, though others do"));
            }
            None => {}
        }
        let mut names: Vec<Cow<str>> = parsed.names.into_iter().flatten().collect();
        if let Some(rows) = as_row_numbers(&names) {
            merges.renumber_leaves(&rows);
            let mut by_row = vec![Cow::from(""); n];
            rows.iter().zip(names).for_each(|(&row, name)| by_row[row as usize] = name);
            return Ok((build(&merges, None)?, Some(by_row)));
        }
        let ranks = rank_names(&names.iter().map(|name| &**name).collect::<Vec<_>>(), job)?;
        let ranks = ranks.map_err(|[_, leaf]| {
            let name = names.swap_remove(leaf);
            scanner.fault(offsets[leaf], &format!("duplicate label '{name:.80}'"))
        })?;
        Ok((build(&merges, Some(&ranks))?, Some(names)))
    }
}

impl<'a> Parsed<'a> {
    fn read(&mut self, scanner: &mut Scanner<'a>, lengths: Lengths, job: &Job) -> Result<()> {
        if matches!(scanner.peek()?, None | Some(b';')) {
            return Err(scanner.unexpected("a tree"));
        }
        // Finished children of the open nodes, and where each open node's children begin.
        let (mut finished, mut open) = (Vec::new(), Vec::new());
        loop {
            job.check()?;
            while scanner.accept(b'(')? {
                open.push(finished.len());
            }
            let id = Id::Leaf(self.names.len() as Node);
            let mut subtree = Subtree { id, longest: Decimal::default(), spread: 0.0 };
            self.name_offsets.push(scanner.offset());
            self.names.push(scanner.name()?);
            loop {
                let length = scanner.length()?;
                let Some(&first) = open.last() else {
                    if !scanner.accept(b';')? {
                        return Err(scanner.unexpected("';'"));
                    }
                    return scanner
                        .peek()?
                        .map_or(Ok(()), |_| Err(scanner.unexpected("nothing after the tree")));
                };
                let length = length.ok_or_else(|| scanner.unexpected("':' and a branch length"))?;
                finished.push(Subtree { longest: subtree.longest.plus(length), ..subtree });
                if scanner.accept(b',')? {
                    break;
                }
                if !scanner.accept(b')')? {
                    return Err(scanner.unexpected("',' or ')'"));
                }
                subtree = self.close(&finished[first..], lengths, scanner.offset() - 1);
                finished.truncate(first);
                open.pop();
                scanner.name()?;
            }
        }
    }

    fn close(&mut self, children: &[Subtree], lengths: Lengths, offset: usize) -> Subtree {
        if let [only] = children {
            return *only;
        }
        let paths = children.iter().map(|child| child.longest);
        let longest = paths.fold(Decimal::default(), |a, b| if b.exceeds(a) { b } else { a });
        let shortfall = |child: &Subtree| {
            let gap = longest.minus(child.longest);
            child.spread + if gap.is_zero() { 0.0 } else { gap.to_float(&mut self.scratch) }
        };
        let spread = children.iter().map(shortfall).fold(0.0, f64::max);
        let height = if lengths == Lengths::HalfHeights { longest.doubled() } else { longest };
        let id = Id::Internal(self.nodes.len() as Node);
        self.children.extend(children.iter().map(|child| child.id));
        self.nodes.push((height.to_float(&mut self.scratch), children.len(), spread, offset));
        Subtree { id, longest, spread }
    }

    fn check_heights(&self, scanner: &Scanner, lengths: Lengths, slack: f64) -> Result<()> {
        let root = self.nodes.last().map_or(0.0, |node| node.0);
        let depth = if lengths == Lengths::HalfHeights { root / 2.0 } else { root };
        for &(height, _, spread, offset) in &self.nodes {
            if height.is_infinite() {
                return Err(scanner.fault(offset, "this node's height is too large for a float"));
            }
            if spread > slack * depth {
                return Err(scanner.fault(
                    offset,
                    &format!(
                        "the tree is not ultrametric: paths from this node to its leaves differ \
                         by {spread:?}. If that is rounding, raise `tolerance`"
                    ),
                ));
            }
        }
        Ok(())
    }
}

/// The names as numbers, if they spell out a permutation of `0..n`.
fn as_row_numbers(names: &[Cow<str>]) -> Option<Vec<u32>> {
    let mut is_taken = vec![false; names.len()];
    let row = |name: &Cow<str>| {
        let row: u32 = name.parse().ok()?;
        let is_plain = name.len() == 1 || !name.starts_with(['0', '+']);
        (is_plain && !std::mem::replace(is_taken.get_mut(row as usize)?, true)).then_some(row)
    };
    names.iter().map(row).collect()
}
