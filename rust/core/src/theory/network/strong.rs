//! The hierarchy of strongly connected components, as links are added by ascending length.
//!
//! This is Tarjan's divide and conquer (1983). Find the components of the shorter half of the links.
//! Links inside them make up the hierarchy below; those between them, with each component shrunk to
//! a point, make up the one above. No link goes both ways, so it takes O(m log m) time, and it
//! recurses only log m deep.

use super::Link;
use crate::Result;
use crate::runtime::{Job, memory, parallel};
use crate::single::forest::Edge;
use crate::union_find::UnionFind;

const UNSEEN: u32 = u32::MAX;
/// Steps of a search between two looks at the job.
const CHECKED_STEPS: usize = 1 << 16;

/// A forest, in ascending order, whose single linkage is that hierarchy. Lengths must be finite.
pub fn forest(n: usize, mut links: Vec<Link>, job: &Job) -> Result<Vec<Edge>> {
    memory::require(2 * size_of_val(&links[..]) + 64 * n, "the search for cycles")?;
    parallel::sort_by(&mut links, |a, b| a.length.to_bits().cmp(&b.length.to_bits()));
    let mut hierarchy = Hierarchy {
        parts: UnionFind::new(n),
        numbers: vec![UNSEEN; n],
        points: Vec::new(),
        graph: Graph::default(),
        between: Vec::new(),
        forest: Vec::new(),
        job,
    };
    hierarchy.solve(&mut links, 0)?;
    Ok(hierarchy.forest)
}

struct Hierarchy<'a> {
    parts: UnionFind,
    /// Each part's number in `graph`, and the part of each number.
    numbers: Vec<u32>,
    points: Vec<u32>,
    graph: Graph,
    between: Vec<Link>,
    forest: Vec<Edge>,
    job: &'a Job,
}

impl Hierarchy<'_> {
    /// `links` ascend in length, and the first `known` are known to close no cycle.
    fn solve(&mut self, links: &mut [Link], known: usize) -> Result<()> {
        if links.len() <= known.max(1) {
            return Ok(());
        }
        let middle = known + (links.len() - known).div_ceil(2);
        let (length, is_last) = (links[middle - 1].length, middle == links.len());
        self.find_components(&mut links[..middle])?;

        // The shorter links are parted in place: those inside a component, then the others.
        let (mut inside, mut known_inside) = (0, 0);
        self.between.clear();
        for at in 0..middle {
            let (link, [from, to]) = (links[at], self.graph.links[at]);
            if self.graph.marks[from as usize] != self.graph.marks[to as usize] {
                self.between.push(link);
            } else if from != to {
                links[inside] = link;
                inside += 1;
                known_inside += usize::from(at < known);
            }
        }
        let first_above = middle - self.between.len();
        links[first_above..middle].copy_from_slice(&self.between);
        let (below, above) = links.split_at_mut(first_above);
        let below = &mut below[..inside];
        if is_last || below.get(known_inside).is_some_and(|first| first.length == length) {
            let joining = below.iter().filter(|link| self.parts.union(link.from, link.to));
            self.forest.extend(joining.map(|link| Edge::new(link.from, link.to, length)));
        } else {
            self.solve(below, known_inside)?;
        }

        let mut len = middle - first_above;
        for at in middle - first_above..above.len() {
            let link = above[at];
            above[len] = link;
            len += usize::from(self.parts.find(link.from) != self.parts.find(link.to));
        }
        self.solve(&mut above[..len], middle - first_above)
    }

    /// Loads `graph` with the links between the present parts, and marks its components.
    fn find_components(&mut self, links: &mut [Link]) -> Result<()> {
        self.graph.links.clear();
        for links in links.chunks_mut(CHECKED_STEPS) {
            for link in links {
                let ends = [&mut link.from, &mut link.to].map(|end| {
                    *end = self.parts.find(*end);
                    let number = &mut self.numbers[*end as usize];
                    if *number == UNSEEN {
                        *number = self.points.len() as u32;
                        self.points.push(*end);
                    }
                    *number
                });
                self.graph.links.push(ends);
            }
            self.job.check()?;
        }
        let n = self.points.len();
        self.points.drain(..).for_each(|point| self.numbers[point as usize] = UNSEEN);
        self.graph.mark_components(n, self.job)
    }
}

/// Room that is used again from one search to the next.
#[derive(Default)]
struct Graph {
    links: Vec<[u32; 2]>,
    /// Point `p` leads to `targets[starts[p]..starts[p + 1]]`.
    starts: Vec<usize>,
    targets: Vec<u32>,
    /// 0 until visited; then the earliest visit it can reach; at last its component's number.
    marks: Vec<u32>,
    /// The points being visited, each with the number of its visit and its next link.
    path: Vec<(u32, u32, usize)>,
    waiting: Vec<u32>,
}

impl Graph {
    fn index_links(&mut self, n: usize) {
        self.starts.clear();
        self.starts.resize(n + 1, 0);
        self.links.iter().for_each(|&[from, _]| self.starts[from as usize] += 1);
        (0..n).for_each(|point| self.starts[point + 1] += self.starts[point]);
        self.targets.resize(self.links.len(), 0);
        for &[from, to] in &self.links {
            self.starts[from as usize] -= 1;
            self.targets[self.starts[from as usize]] = to;
        }
    }

    /// Tarjan's depth-first search (1972). Components count down from above any visit's number, so
    /// a link into a finished one lowers no mark.
    fn mark_components(&mut self, n: usize, job: &Job) -> Result<()> {
        self.index_links(n);
        let Self { starts, targets, marks, path, waiting, .. } = self;
        marks.clear();
        marks.resize(n, 0);
        let (mut visits, mut component) = (0, u32::MAX);
        for root in 0..n as u32 {
            let mut next = (marks[root as usize] == 0).then_some(root);
            loop {
                if let Some(point) = next {
                    visits += 1;
                    marks[point as usize] = visits;
                    path.push((point, visits, starts[point as usize]));
                    waiting.push(point);
                    if (visits as usize).is_multiple_of(CHECKED_STEPS) {
                        job.check()?;
                    }
                }
                let Some(&mut (point, visit, ref mut link)) = path.last_mut() else { break };
                let (mut low, end) = (marks[point as usize], starts[point as usize + 1]);
                while *link < end && marks[targets[*link] as usize] != 0 {
                    low = low.min(marks[targets[*link] as usize]);
                    *link += 1;
                }
                marks[point as usize] = low;
                next = (*link < end).then(|| targets[*link]);
                if next.is_some() {
                    continue;
                }
                path.pop();
                if low == visit {
                    while let Some(member) = waiting.pop() {
                        marks[member as usize] = component;
                        if member == point {
                            break;
                        }
                    }
                    component -= 1;
                }
            }
        }
        Ok(())
    }
}
