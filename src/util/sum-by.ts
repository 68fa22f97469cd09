export const sumBy = <Item>(items: readonly Item[], getValue: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + getValue(item), 0);
