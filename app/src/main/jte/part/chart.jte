@import dev.hindsight.console.*
@param Frame frame
@param Chart chart
@param Query target
!{var activity = chart.activity();}
@if(activity.steps().isEmpty())
  @template.part.empty("No rows changed in this time", "Changes show here a moment after they commit.")
@else
  <div class="legend">
    <span><i class="insert"></i><b>${Words.number(chart.total(step -> step.inserts()))}</b> inserted</span>
    <span><i class="update"></i><b>${Words.number(chart.total(step -> step.updates()))}</b> updated</span>
    <span><i class="delete"></i><b>${Words.number(chart.total(step -> step.deletes()))}</b> deleted</span>
    <span class="dim push" id="reading">A bar is ${Words.period(activity.stepSeconds())}. Drag across bars, or click one, to list their transactions.</span>
  </div>
  @if(!activity.isComplete())<p class="dim">This counts the newest ${Words.number(Chart.MOST_FILTERED)} transactions that match. Narrow the time to see earlier ones.</p>@endif
  <div id="chart" role="img" aria-label="Rows inserted, updated and deleted over time"
       data-start="${activity.start().getEpochSecond()}" data-step="${activity.stepSeconds()}" data-count="${activity.stepCount()}"
       data-steps="${chart.steps()}" data-zone="${frame.words().zone().getId()}" data-target="${target.toString()}"></div>
  <link rel="stylesheet" href="/assets/uPlot.min.css">
  <script src="/assets/uPlot.iife.min.js"></script>
  <script src="/assets/chart.js"></script>
@endif
