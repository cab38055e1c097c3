/** Strokes on a grid of 16. */
const PATHS = {
  keys: "M2.5 3h5M4.5 3v9.5h3M4.5 7.75h3M10 7.75h3.5M10 12.5h3.5",
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  command: "M3 4l4 4-4 4M8.5 12.5h5",
  biggest: "M2.5 3.5h11M2.5 8h7.5M2.5 12.5h4",
  slow: "M8 2a6 6 0 1 0 .01 0M8 5v3.3l2.2 1.4",
  pubsub: "M3 12.2a.8.8 0 1 0 .01 0M3 7.5a5.5 5.5 0 0 1 5.5 5.5M3 3a10 10 0 0 1 10 10",
  topology: "M6 2h4v3.5H6zM1.5 10.5h4V14h-4zM10.5 10.5h4V14h-4zM8 5.5V8M3.5 10.5V8h9v2.5",
  theme: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  refresh: "M13.3 9.5a5.5 5.5 0 1 1-1.2-5.2l1.4 1.5M13.5 2.3v3.5H10",
  add: "M8 3v10M3 8h10",
  edit: "M2.5 13.5l.7-3.2 7.8-7.8 2.5 2.5-7.8 7.8zM9.5 4l2.5 2.5",
  remove: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.3 10.3l3.2 3.2",
  previous: "M10 4L6 8l4 4",
  next: "M6 4l4 4-4 4",
  expanded: "M4 6l4 4 4-4",
};

type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: { name: IconName; label: string; disabled?: boolean; onClick(): void }) {
  const { name, label, ...rest } = props;
  return (
    <button type="button" class="quiet" title={label} aria-label={label} {...rest}>
      <Icon name={name} />
    </button>
  );
}
