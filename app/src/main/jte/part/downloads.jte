@import dev.hindsight.console.*
@param Query query
!{var download = new Query(query.path() + "/download", query.without("start", "after").parameters());}
<p class="downloads dim">
  Download all of these:
  <a href="${download.with("format", "xlsx").toString()}">xlsx</a>
  <a href="${download.with("format", "csv").toString()}" title="Text that a spreadsheet would run or alter starts with an apostrophe">CSV</a>
  <a href="${download.with("format", "copy").toString()}" title="Every value exactly as it is, for COPY and for programs">CSV for COPY</a>
</p>
